"""When chains begin and end, and how they cool: pure functions, with time as an argument."""
