"""Trains PyTorch's CNNs inside a budget:

model = torch.compile(model, backend="snugnet", options={"memory": "2GiB"})
"""

import torch._dynamo

from snugnet.torch._backend import backend
from snugnet.torch._plan import plan
from snugnet.torch._ultralytics import attach

# Under DDP, Dynamo would cut the graph at each bucket of gradients, and a budget needs it whole.
torch._dynamo.config.optimize_ddp = False

__all__ = ["attach", "backend", "plan"]
