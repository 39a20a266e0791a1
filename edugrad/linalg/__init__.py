"""Linear algebra. A matrix is the last two dimensions of a tensor, and any before them are a batch."""

from edugrad.backend.lapack import LinAlgError as LinAlgError
from edugrad.ops import out_argument as _out
from edugrad.ops.arguments import exported as _exported
from edugrad.ops.linalg import decompositions as _decompositions
from edugrad.ops.linalg import lengths as _lengths
from edugrad.ops.linalg import solving as _solving
from edugrad.ops.matmul import matmul as _matmul

norm = _exported(_lengths.norm, out=_out.EXACT_WITH_GRAD)
vector_norm = _exported(_lengths.vector_norm, out=_out.EXACT)
matrix_norm = _exported(_lengths.matrix_norm, out=_out.EXACT_WITH_GRAD)
cross = _exported(_lengths.cross, out=_out.EXACT)
matmul = _exported(_matmul, out=_out.EXACT)

solve = _exported(_solving.solve, out=_out.EXACT)
inv = _exported(_solving.inv, out=_out.EXACT)
matrix_power = _exported(_solving.matrix_power, out=_out.EXACT)
det = _exported(_solving.det, out=_out.EXACT)
slogdet = _exported(_solving.slogdet, out=_out.EXACT)

svd = _exported(_decompositions.svd, out=_out.EXACT)
svdvals = _exported(_decompositions.svdvals, out=_out.EXACT)
eigh = _exported(_decompositions.eigh, out=_out.EXACT)
eigvalsh = _exported(_decompositions.eigvalsh, out=_out.EXACT)
qr = _exported(_decompositions.qr, out=_out.EXACT)
cholesky = _exported(_decompositions.cholesky, out=_out.EXACT)
