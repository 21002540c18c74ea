"""Sites for a tag, fitted once."""

from functools import cache

from ftmkit.positioning.cascade_training import fit_cascade
from ftmkit.positioning.reference_training import fit_references
from ftmkit.positioning.site import Facts, Site
from ftmkit.positioning.survey import survey_of
from tag_position import ring, simulated

from .air import AccessPoint, at


def cascade_of(rows, anchors, inputs="both"):
    """Without the cascade's held-out fits, which only scale the uncertainty."""
    survey = survey_of(rows, anchors, inputs)
    return Site(
        survey=Facts(scans=len(survey), places=len(survey), held_out_error_m=1, synthetic={}),
        axes=survey.positions.shape[1],
        channels=survey.channels,
        anchors=survey.anchors,
        shares={"cascade": 1},
        usual_anchors=len(survey.anchors),
        least_uncertainty_m=1.234,
        variance_factor=1,
        references=fit_references(survey, for_tag=True)[0],
        cascade=fit_cascade(survey),
    )


@cache
def ring_site(count, inputs):
    return cascade_of(simulated(ring(count), 200), ring(count), inputs)


def on_air(sweep, **more):
    """Access points that answer as in these rows."""
    return [
        AccessPoint(
            row["anchor"],
            **{"ssid": b"ftm_%d" % i, "rssi_dbm": row["rssi_dbm"]} | more,
            usually=at(row["dist_est_m"], 63, rssi_dbm=row["rssi_dbm"]),
        )
        for i, row in enumerate(sweep)
    ]
