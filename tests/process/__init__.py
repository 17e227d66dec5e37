"""The recorder in a process: it never loses a trace and never harms the program."""
