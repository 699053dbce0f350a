from studyplatform.analysis.services.baselines import mark_baselines_outdated, store_baselines

__all__ = ["mark_baselines_outdated", "store_baselines"]
