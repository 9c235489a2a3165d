from .assessment import assess as assess
from .assessment import grade as grade
from .results import GradeResult as GradeResult
from .standard import Standard as Standard
from .standard import load_standard as load_standard
