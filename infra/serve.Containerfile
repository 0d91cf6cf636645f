# The service alone, without PyTorch. It follows the champion on the server in MLFLOW_TRACKING_URI.
# From the repository's root: buildah bud -f infra/serve.Containerfile -t polystyle-serve:0.6.0 .
ARG BASE=docker.io/library/python:3.14.8-slim-bookworm
FROM ${BASE}

RUN groupadd --gid 10001 polystyle && useradd --uid 10001 --gid 10001 --create-home polystyle
WORKDIR /opt/service
COPY constraints.txt runtime/needs.txt ./
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --no-compile --constraint constraints.txt --requirement needs.txt \
    && /opt/venv/bin/pip uninstall --yes pip setuptools
COPY runtime polystyle_runtime
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1

USER 10001:10001
EXPOSE 8000
CMD ["python", "-m", "polystyle_runtime", "serve", "--host=0.0.0.0", "--model=models:/polystyle@champion"]
