"""The live page, built on viser. It only reads run folders, so watching cannot change a run."""
