"""Linear algebra. A matrix is the last two dimensions of a tensor, and any before them are a batch."""

from edugrad.backend.lapack import LinAlgError as LinAlgError
from edugrad.ops.arguments import exported as _exported
from edugrad.ops.linalg import decompositions as _decompositions
from edugrad.ops.linalg import lengths as _lengths
from edugrad.ops.linalg import solving as _solving
from edugrad.ops.matmul import matmul as _matmul

norm = _exported(_lengths.norm)
vector_norm = _exported(_lengths.vector_norm)
matrix_norm = _exported(_lengths.matrix_norm)
cross = _exported(_lengths.cross)
matmul = _exported(_matmul)

solve = _exported(_solving.solve)
inv = _exported(_solving.inv)
det = _exported(_solving.det)
slogdet = _exported(_solving.slogdet)

svd = _exported(_decompositions.svd)
svdvals = _exported(_decompositions.svdvals)
eigh = _exported(_decompositions.eigh)
eigvalsh = _exported(_decompositions.eigvalsh)
qr = _exported(_decompositions.qr)
cholesky = _exported(_decompositions.cholesky)
