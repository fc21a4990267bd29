from . import data as data
from . import models as models
from . import structure as structure
