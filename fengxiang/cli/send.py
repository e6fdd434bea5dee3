import sys
from pathlib import Path
from typing import Annotated

import typer

from fengxiang.cli import options


def send(
    file: Annotated[Path, typer.Argument(help="A file of posts, or - for stdin.")],
    topic: options.TopicNames = None,
    field: options.FieldNames = None,
    kafka: options.Kafka = None,
    namespace: options.Namespace = None,
) -> None:
    """Publish a file's posts to Kafka. Sending a file again does not count it twice."""
    from fengxiang.cli.reading import Reading
    from fengxiang.ingest.files import read_posts
    from fengxiang.ingest.posts import PostParser
    from fengxiang.ingest.rows import BadRow
    from fengxiang.schemas.errors import BadPostError
    from fengxiang.workers import clients, kafka_topics
    from fengxiang.workers.sender import Sender

    settings = options.load_settings(field, kafka=kafka, namespace=namespace)
    reading = Reading(read_posts(file, PostParser(settings.fields)), topic)
    with clients.explained(settings):
        kafka_topics.ensure_topics(settings)
        sender = Sender(settings)
        try:
            with sender:
                for post in reading:
                    try:
                        sender.send_post(post)
                    except BadPostError as error:
                        reading.report(BadRow(f"post {post.id}", str(error)))
        finally:
            destination = settings.kafka_topic("posts")
            print(f"Posts sent to {destination}: {sender.delivered:,}", file=sys.stderr)
    reading.finish()
