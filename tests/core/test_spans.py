"""Bands of age as statistical offices and programs spell them."""

import math

import pytest

from fullsample.core.labels import span

SPELLINGS = {
    (
        20,
        24,
    ): "20-24|20 to 24 years|From 20 to 24 years|Y20-24|Y20T24|20_24|[20,25)|[20, 24]|(19,24]"
    "|20-<25|20 to under 25|20 bis unter 25 Jahre|Van 20 tot 24 jaar|20 tot 25 jaar|De 20 à 24 ans"
    "|De 20 a 24 años|20-24 år|20 - 24 anni|Aged 20-24|20\u201324 lata",
    (20, 20): "20|Y20|20-Jährige|20 ans|20 años|Age 20|20 år",
    (0, 4): "under 5|<5|Y_LT5|Less than 5 years|Minder dan 5 jaar|Moins de 5 ans|fino a 4 anni",
    (0, 0): "unter 1 Jahr|< 1 year",
    (85, math.inf): "85+|85 years or over|Y_GE85|85 Jahre und mehr|85 y más años|85 ans ou plus"
    "|85 jaar of ouder|85 anni e più|85+ år|>=85|[85,Inf)|85 -|85 lat i więcej",
    None: "over 85|>85|05-Sep|Oct-14|2024-09-05|-9|24-20|under 0|Open-ended age class|20 kg",
}


@pytest.mark.parametrize(("ends", "labels"), SPELLINGS.items())
def test_a_band_has_its_ends(ends, labels):
    assert {label: span(label) for label in labels.split("|")} == dict.fromkeys(
        labels.split("|"), ends
    )
