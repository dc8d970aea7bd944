"""What users call. `evolarium/__init__.pyi` lists the names."""
