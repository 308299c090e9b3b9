from tests.support.configuration import tocsin as tocsin
