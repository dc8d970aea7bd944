"""What a folder holds besides the user's own files."""

from pathlib import Path


def is_clutter(path: Path) -> bool:
    """Whether a file is hidden, as macOS's `.DS_Store` and `._NAME` are, or is one that Windows leaves behind."""
    return path.name.startswith(".") or path.name.lower() in ("thumbs.db", "desktop.ini")


def files_in(folder: Path, pattern: str = "*") -> list[Path]:
    """Those that match and are no clutter, in the same order on every system."""
    return sorted((path for path in folder.glob(pattern) if path.is_file() and not is_clutter(path)), key=Path.as_posix)
