# The readers of the layouts that labelling tools export.
