"""Block-diagonal sparse products, one block for each run."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor


class BlockMatrix:
    """Maps (runs, columns) to (runs, rows). The transpose is kept too, so gradients cost one more product."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        matrix.sum_duplicates()
        self.matrix = matrix
        self._forward = _tensor(matrix, device)
        self._backward = _tensor(matrix.T.tocsr(), device)

    def __call__(self, x: Tensor) -> Tensor:
        return _product(self._forward, self._backward, x)

    def transposed(self, y: Tensor) -> Tensor:
        return _product(self._backward, self._forward, y)


def _tensor(matrix: sparse.csr_array, device: torch.device) -> Tensor:
    index = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    parts = matrix.indptr.astype(index), matrix.indices.astype(index), matrix.data
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        rows, columns, values = map(torch.tensor, parts)
        return torch.sparse_csr_tensor(rows, columns, values, matrix.shape, check_invariants=False).to(device)


def _product(matrix: Tensor, transpose: Tensor, x: Tensor) -> Tensor:
    if x.requires_grad:
        return _Product.apply(matrix, transpose, x)
    return torch.mv(matrix, x.reshape(-1)).view(len(x), -1)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Tensor, transpose: Tensor, x: Tensor) -> Tensor:
        context.matrices = transpose, matrix
        return _product(matrix, transpose, x.detach())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        transpose, matrix = context.matrices
        return None, None, _product(transpose, matrix, gradient)
