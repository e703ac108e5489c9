"""How each of PyTorch's operations becomes nodes of a network.

A rule takes the network, and then the arguments of the ATen operation with a Value for each tensor. An operation with
no rule may still be made of ones that have one.
"""

from snugnet.torch._rules import arithmetic, filters, norms, resampling, shapes  # noqa: F401
from snugnet.torch._rules.table import RULES

__all__ = ["RULES"]
