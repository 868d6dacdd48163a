"""Moved to `metrics.reviews`."""

from retro_ledger.metrics.reviews import LessonDraft

__all__ = ["LessonDraft"]
