from .output import charts as charts
from .output import write_figures as write_figures
from .output import write_report as write_report
