"""What every layer needs from the machine: threads, a compiler, safe files, a voice."""
