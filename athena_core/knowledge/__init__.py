"""What the notes add up to: the instructions, facts, open items and graph that hold now."""
