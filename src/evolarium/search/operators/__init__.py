"""Selection, crossover and mutation, and the kernel that breeds a generation with them."""
