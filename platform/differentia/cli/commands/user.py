from typing import Annotated, Literal

import typer

app = typer.Typer(help="Add people, and get their sign-in links and API tokens.")

Username = Annotated[str, typer.Argument(metavar="NAME")]
RoleName = Literal["crowdworker", "analyst", "curator", "admin"]


@app.command()
def add(username: Username, role: Annotated[RoleName, typer.Option(help="What they may do.")]) -> None:
    """Add a person, and print the link at which they choose a password."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.accounts.password_links import build_password_link
        from annotation.accounts.services import create_user

        print(build_password_link(create_user(username, role)))


@app.command()
def link(username: Username) -> None:
    """Print a link at which a person chooses a new password. It revokes their earlier links."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.accounts.password_links import build_password_link
        from annotation.accounts.selectors import get_user
        from annotation.accounts.services import revoke_password_links

        revoke_password_links(user := get_user(username))
        print(build_password_link(user))


@app.command()
def token(
    username: Username, name: Annotated[str, typer.Option(help="What it is for.")] = "command line"
) -> None:
    """Print a new API token that acts as this person."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.accounts.selectors import get_user
        from annotation.accounts.services import issue_token

        print(issue_token(get_user(username), name[:100])[1])
