"""The ways to search for a graph, each with its options."""

from pgmkit.methods.by_tests import MMHC, PC
from pgmkit.methods.evolutionary import Evolutionary
from pgmkit.methods.method import Method
from pgmkit.methods.over_classes import GES
from pgmkit.methods.over_graphs import Anneal, ChowLiu, HillClimb, ParentSetClimb, Tabu
from pgmkit.methods.over_orders import K2, OBS, AntColony, Auto, Exact, Genetic, Order, Swarm

__all__ = [
    "GES",
    "K2",
    "MMHC",
    "OBS",
    "PC",
    "Anneal",
    "AntColony",
    "Auto",
    "ChowLiu",
    "Evolutionary",
    "Exact",
    "Genetic",
    "HillClimb",
    "Method",
    "Order",
    "ParentSetClimb",
    "Swarm",
    "Tabu",
]

BY_NAME: dict[str, type[Method]] = {
    "auto": Auto,
    "order": Order,
    "exact": Exact,
    "hill_climb": HillClimb,
    "tabu": Tabu,
    "anneal": Anneal,
    "ges": GES,
    "parent_set_climb": ParentSetClimb,
    "obs": OBS,
    "k2": K2,
    "chow_liu": ChowLiu,
    "pc": PC,
    "mmhc": MMHC,
    "genetic": Genetic,
    "ant_colony": AntColony,
    "swarm": Swarm,
    "evolutionary": Evolutionary,
}
