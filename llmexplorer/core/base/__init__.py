"""What all the rest stands on: errors, long work, units, arrays, processes and safe writing."""
