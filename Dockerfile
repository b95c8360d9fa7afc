# The server, on the light install:
#
#     docker build -t lstmix .
#     docker run -p 127.0.0.1:8000:8000 -v "$PWD/model:/model:ro" lstmix

FROM python:3.13 AS build
COPY runtime /source/runtime
COPY src /source/src
RUN python -m venv /opt/lstmix \
    && /opt/lstmix/bin/pip install --no-cache-dir "/source/runtime[serve]" \
    && /opt/lstmix/bin/python -c "import lstmix.kernel._native"

FROM python:3.13-slim
COPY --from=build /opt/lstmix /opt/lstmix
USER 65534:65534
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["/opt/lstmix/bin/lstmix"]
CMD ["serve", "/model", "--host", "0.0.0.0", "--allow-host", "localhost"]
