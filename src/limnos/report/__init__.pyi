from .html import write_report as write_report
from .images import Chart as Chart
from .images import charts as charts
from .images import write_figures as write_figures
