"""Sequence mining: frequent sequences, sequential rules, significant orders, next steps, funnels and precursors."""
