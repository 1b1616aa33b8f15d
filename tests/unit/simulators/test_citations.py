import pytest
from pydantic import TypeAdapter

from cosmili.simulators.choice import AnySimulator

KIDS = {
    "name": "lensing",
    "survey": {"download": "kids1000/bp_KIDS1000_with_m_bias.fits"},
    "apodisation": {"min": 0.5, "max": 300, "width": 0.5},
}
DES = {"name": "lensing", "survey": {"download": "des-y1/des_y1_3x2pt_sacc.fits"}}
MODULI = {"name": "supernovae", "covariance": __file__}
OPTIONAL = {"Asgari", "Joachimi", "Troxel", "Betoule", "Tassev", "Lueckmann"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("lensing", set()),
        (KIDS, {"Asgari", "Joachimi"}),
        (DES, {"Troxel"}),
        ("supernovae", {"Betoule"}),
        (MODULI | {"moduli": {"download": "jla/jla_mub.txt"}}, {"Betoule"}),
        (MODULI | {"moduli": __file__}, set()),
        ("galaxy_survey", {"Tassev"}),
        ({"name": "galaxy_survey", "steps": 0}, set()),
        ("two_moons", {"Lueckmann"}),
        ("unit_gaussian", set()),
    ],
)
def test_only_what_is_used_is_cited(given, expected):
    cited = " ".join(TypeAdapter(AnySimulator).validate_python(given).citations)
    assert {author for author in OPTIONAL if author in cited} == expected
