FROM python:3.13-slim

RUN useradd --create-home --uid 1000 baseliner && install -d -o baseliner -m 700 /data /data/files
WORKDIR /opt/baseliner
COPY requirements-servers.txt ./
RUN pip install --no-cache-dir --requirement requirements-servers.txt
COPY pyproject.toml README.md ./
COPY baseliner baseliner
RUN pip install --no-cache-dir --no-deps . && rm -r baseliner

USER baseliner
WORKDIR /data
ENV BASELINER_HOME=/data NUMBA_CACHE_DIR=/home/baseliner/numba
RUN python -c "import baseliner; baseliner.warm_up()"

EXPOSE 8050
ENTRYPOINT ["baseliner"]
CMD ["serve", "--host", "0.0.0.0"]
