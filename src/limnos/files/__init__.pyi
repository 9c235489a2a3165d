from .checking import CheckResult as CheckResult
from .checking import check as check
from .reader import read as read
from .writer import write as write
