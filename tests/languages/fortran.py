"""Builds Fortran programs as the manual says: with the installed module's source."""

from support.harness import PREFIX, build


def build_fortran(source, *flags, link="shared"):
    flags = ["-std=f2008", "-pedantic", *flags]
    module = build(PREFIX / "include/kymo.F90", "-c", *flags, compiler="gfortran", link=None, output="kymo.o")
    # The module needs the library, so it comes first.
    return build(module, source, *flags, compiler="gfortran", link=link, output=source.stem)
