from . import data as data
from . import gaussian as gaussian
from . import listing as listing
from . import models as models
from . import regression as regression
from . import scoring as scoring
from . import structure as structure
