"""Makes meta tensors take the casts and fused operators that PyTorch picks for CUDA tensors, above autograd."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

# CUDA autocast's lists, under the names by which Python reaches the operators.
_LOWER_PRECISION = """
    __matmul__ __rmatmul__ addbmm addmm addmv addr baddbmm bmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d
    conv_transpose3d convolution einsum gru_cell linear lstm_cell matmul mm multi_head_attention_forward mv prelu
    scaled_dot_product_attention"""
_FLOAT32 = """
    __pow__ __rdiv__ __rpow__ __rtruediv__ acos asin binary_cross_entropy_with_logits cdist cosh cosine_similarity
    cross_entropy cumprod cumsum erfinv exp expm1 group_norm huber_loss interpolate kl_div l1_loss layer_norm log log10
    log1p log2 logsumexp mse_loss nll_loss normalize pow reciprocal rsqrt sinh smooth_l1_loss softplus tan"""
_FLOAT32_RESULT = "linalg_vector_norm log_softmax norm prod softmax sum"  # these keep no float32 copy of their input
_WIDEST = "addcdiv addcmul atan2 bilinear cross dot grid_sample index_put scatter_add tensordot"
_POLICIES = {
    name: policy for policy in (_LOWER_PRECISION, _FLOAT32, _FLOAT32_RESULT, _WIDEST) for name in policy.split()
}


class CudaFunctions(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self._cast_weights: dict[Tensor, Tensor] = {}

    @contextlib.contextmanager
    def autocast(self, dtype: torch.dtype | None) -> Iterator[None]:
        """Sets the real flags, so that a model can turn them off. torch.autocast would not, without a GPU."""
        was_enabled, old_dtype = torch.is_autocast_enabled("cuda"), torch.get_autocast_dtype("cuda")
        torch.set_autocast_enabled("cuda", dtype is not None)
        torch.set_autocast_dtype("cuda", dtype or old_dtype)
        try:
            yield
        finally:
            torch.set_autocast_enabled("cuda", was_enabled)
            torch.set_autocast_dtype("cuda", old_dtype)

    def clear_cache(self) -> None:
        self._cast_weights.clear()

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        policy = _POLICIES.get(getattr(func, "__name__", "")) if torch.is_autocast_enabled("cuda") else None
        if policy is _FLOAT32_RESULT:
            has_dtype = any(isinstance(value, torch.dtype) for value in (*args, *kwargs.values()))
            if args and _is_eligible(args[0]) and not has_dtype:
                kwargs = {**kwargs, "dtype": torch.float32}
        elif policy:
            wide = policy is _FLOAT32 or (
                policy is _WIDEST and any(_is_eligible(a) and a.dtype == torch.float32 for a in args)
            )
            dtype = torch.float32 if wide else torch.get_autocast_dtype("cuda")
            args, kwargs = tree_map_only(Tensor, lambda tensor: self._cast(tensor, dtype), (args, kwargs))
        return _FUSED.get(func, func)(*args, **kwargs)

    def _cast(self, tensor: Tensor, dtype: torch.dtype) -> Tensor:
        if not _is_eligible(tensor) or tensor.dtype == dtype:
            return tensor
        if not (tensor.dtype == torch.float32 and tensor.is_leaf and tensor.requires_grad and torch.is_grad_enabled()):
            return tensor.to(dtype)
        if tensor not in self._cast_weights:
            self._cast_weights[tensor] = tensor.to(dtype)
        return self._cast_weights[tensor]


def _is_eligible(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_meta and value.is_floating_point() and value.dtype != torch.float64


def _dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """CUDA keeps a mask of bools, where other devices keep one of floats."""
    if training and 0 < p < 1 and not inplace:
        return torch.native_dropout(input, p, True)[0]
    return F.dropout(input, p, training, inplace)


def _attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, *rest: Any, **kw: Any
) -> Any:
    """CUDA's fused kernels keep no matrix of scores, but want four dimensions and aligned heads."""
    if query.dim() != 4 or query.shape[1] != key.shape[1] or query.shape[-1] * query.element_size() % 16:
        return F.scaled_dot_product_attention(query, key, value, attn_mask, *rest, **kw)
    bias = None if attn_mask is None else attn_mask.to(query.dtype).expand(*query.shape[:-1], key.shape[-2])
    return torch.ops.aten._scaled_dot_product_efficient_attention(query, key, value, bias, True)[0]


_FUSED: dict[Callable[..., Any], Callable[..., Any]] = {F.dropout: _dropout, F.scaled_dot_product_attention: _attention}
