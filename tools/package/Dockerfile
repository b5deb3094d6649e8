# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Adds xroce to an image. Its context is a directory with one tarball of 'make dist'.
ARG BASE=debian:12
FROM $BASE
COPY xroce-*.tar.gz /tmp/xroce.tar.gz
RUN mkdir /opt/xroce && tar -xzf /tmp/xroce.tar.gz -C /opt/xroce --strip-components=1 && rm /tmp/xroce.tar.gz
ENV PATH=/opt/xroce/bin:$PATH
# Without this line, only the programs under 'xroce run' see xroce's devices.
ENV LD_PRELOAD=/opt/xroce/lib/libxroce.so
