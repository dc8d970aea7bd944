"""Problems that users bring: a file of Python, a Gymnasium environment, or a fitness function."""
