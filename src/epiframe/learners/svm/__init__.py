"""An RBF support vector machine for many small fits that share distances, and for one large fit."""
