"""Motifs as matrices: libraries, scanning, discovery from importances, and comparison."""
