"""The parts of reading a standing instruction: whose words, what grammar, which matter."""
