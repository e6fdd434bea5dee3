"""Finds Java, Redis and Kafka, and fetches whatever is missing into the cache folder."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from fengxiang.schemas.errors import ServerError

# 4.3.0 to 4.4.0 can lose a committed transaction when the broker stops (KAFKA-20734).
KAFKA_VERSION = "4.2.2"
_MIN_JAVA = 17
_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>fengxiang</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_SYSTEM_TRUST_STORES = Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts")


def redis_server(cache: Path) -> Path:
    found = shutil.which("redis-server")
    return Path(found) if found else _conda(cache, "Redis", "redis-server") / "bin/redis-server"


def java(cache: Path) -> Path:
    found = shutil.which("java")
    if found and _java_settings(Path(found))[0] >= _MIN_JAVA:
        return Path(found)
    return _conda(cache, "Java", "openjdk 21.*") / "lib/jvm/bin/java"


def kafka_jars(cache: Path) -> Path:
    def fetch(target: Path) -> None:
        maven = shutil.which("mvn") or _conda(cache, "Maven", "maven 3.*") / "bin/mvn"
        environment = os.environ | {"JAVA_HOME": _java_settings(java(cache))[1]}
        # A fetched Java has its own list of authorities, and a company's network may need more.
        if store := next(filter(Path.exists, _SYSTEM_TRUST_STORES), None):
            environment.setdefault("MAVEN_OPTS", f"-Djavax.net.ssl.trustStore={store}")
        with tempfile.TemporaryDirectory() as project:
            Path(project, "pom.xml").write_text(_POM, encoding="utf-8")
            options = f"-DoutputDirectory={target}", "-DincludeScope=runtime"
            result = subprocess.run(
                [maven, "-q", "-B", _COPY_JARS, *options],
                cwd=project,
                env=environment,
                capture_output=True,
                text=True,
            )
        if result.returncode:
            raise OSError(result.stdout + result.stderr)

    return _fetched(cache.absolute() / f"kafka-{KAFKA_VERSION}", "Kafka with Maven", fetch)


def _conda(cache: Path, name: str, spec: str) -> Path:
    async def install(target: Path) -> None:
        import rattler

        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=cache / "conda"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, target, cache_dir=cache / "conda", show_progress=False)

    target = cache.absolute() / name.lower()
    return _fetched(target, f"{name} from conda-forge", lambda path: asyncio.run(install(path)))


def _fetched(target: Path, description: str, fetch: Callable[[Path], None]) -> Path:
    complete = target / ".complete"
    target.mkdir(parents=True, exist_ok=True)
    with FileLock(target / ".lock"):
        if not complete.exists():
            print(f"Fetching {description} (first run only)...", file=sys.stderr)
            try:
                fetch(target)
            except ServerError:
                raise
            except Exception as error:  # rattler's errors share no narrower base
                cause = str(error).strip().partition("\n")[0][:300]
                raise ServerError(f"Could not fetch {description}: {cause}") from error
            complete.touch()
    return target


def _java_settings(program: Path) -> tuple[int, str]:
    """Its major version and its home; version 0 if it does not run."""
    command = [str(program), "-XshowSettings:properties", "-version"]
    output = subprocess.run(command, capture_output=True, text=True).stderr
    version = re.search(r"java\.specification\.version = (\d+)", output)
    home = re.search(r"java\.home = (.+)", output)
    return (int(version[1]), home[1]) if version and home else (0, "")
