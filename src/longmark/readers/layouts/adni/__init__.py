"""ADNI's tables, and AIBL's, which copy their columns.

conventions     the keys, visit codes and other codes that all of them share
adnimerge       ADNIMERGE and TADPOLE, which join many of the others
ucsf            the FreeSurfer tables
dxsum           the diagnoses
deaths          the logs of adverse events
single_tables   APOE, fluids, PET, test scores and the rest
aibl            AIBL's tables
"""

from longmark.readers.layouts.adni.adnimerge import ADNIMERGE, TADPOLE, without_copies
from longmark.readers.layouts.adni.aibl import AIBL, AIBL_APOERES
from longmark.readers.layouts.adni.deaths import ADVERSE_EVENTS
from longmark.readers.layouts.adni.dxsum import DXSUM, OLD_DXSUM
from longmark.readers.layouts.adni.single_tables import APOERES, OTHER
from longmark.readers.layouts.adni.ucsf import UCSF

__all__ = ["LAYOUTS", "without_copies"]

LAYOUTS = (AIBL_APOERES, AIBL, TADPOLE, ADNIMERGE, UCSF, DXSUM, OLD_DXSUM, APOERES, ADVERSE_EVENTS, OTHER)
