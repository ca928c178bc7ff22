"""The library that `import crossfire` exports, and the preparation of runs that it shares with the commands."""
