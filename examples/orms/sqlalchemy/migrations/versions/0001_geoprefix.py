"""Create the extension."""

from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS geoprefix")


def downgrade() -> None:
    op.execute("DROP EXTENSION geoprefix")
