from .expansion import Expansion as Expansion
from .expansion import vote as vote
from .svc import SVC as SVC
from .svr import SVR as SVR
from .svr import regress as regress
