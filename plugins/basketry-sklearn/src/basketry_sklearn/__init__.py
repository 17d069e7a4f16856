"""Rule models for scikit-learn: a list of if–then rules, a score of points, and subgroups as features."""

from basketry_sklearn.classifier import RuleListClassifier
from basketry_sklearn.features import RuleFeatures
from basketry_sklearn.score import RuleScoreClassifier

__all__ = ["RuleFeatures", "RuleListClassifier", "RuleScoreClassifier"]
