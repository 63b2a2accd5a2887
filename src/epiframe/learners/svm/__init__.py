"""An RBF support vector machine for many small fits that share distances, and for one large fit."""

from epiframe.learners.svm.estimator import SVM
from epiframe.learners.svm.gpu import require_gpu
from epiframe.learners.svm.points import scale_gamma

__all__ = ["SVM", "require_gpu", "scale_gamma"]
