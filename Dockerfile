FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN uv export --quiet --frozen --no-default-groups --no-editable --no-hashes \
        --extra serve --extra postgres --extra report --output-file requirements.txt \
    && uv venv /opt/nearkin \
    && uv pip install --python /opt/nearkin --no-deps --compile-bytecode -r requirements.txt

FROM python:3.13-slim
COPY --from=build /opt/nearkin /opt/nearkin
# Kernels for the building machine's own processor would be compiled again on any other.
# On ARM, build with --build-arg CPU=generic.
ARG CPU=x86-64-v3
ENV PATH=/opt/nearkin/bin:$PATH NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES="" NEARKIN_HOST=0.0.0.0
RUN nearkin compile && install -d -o 10001 -g 10001 /data

USER 10001:10001
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --start-period=5m CMD ["python", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health/ready', timeout=5)"]
ENTRYPOINT ["nearkin"]
CMD ["serve"]
