"""Where Feishu's documentation is silent, a switch offers either behaviour."""

from dataclasses import dataclass


@dataclass(slots=True)
class Behaviour:
    repeated_uuid_fails: bool = False
    """A repeated `uuid` gets error 230049 instead of the first message."""
    token_error_status: int = 400
    retries_signed_again: bool = True
    at_all_is_listed: bool = False
    """@everyone has an entry in `mentions`, with empty ids."""
    at_all_reaches_bot: bool = True
    """Even when the app may only hear its own mentions."""
    echo_own_reactions: bool = True
    removal_carries_add_time: bool = False
    tables_per_card: int = 3
    entities_decoded_in_code: bool = False
    bare_urls_are_links: bool = False
    card_updates_per_second: int = 50
    owner_is_listed: bool = False
    """The owner appears among a document's collaborators."""
    inherited_grants_are_listed: bool = False
    space_is_listed: bool = True
    """A wiki page that inherits from its space has the space among its collaborators."""
    departments_are_listed: bool = True
    department_grant_covers_children: bool = True
    folder_members_are_listed: bool = False
    sharing_moves_edit_time: bool = False
    member_total_counts_bots: bool = False
    wiki_lookup_tells_why: bool = False
    """A deleted page gets error 131012 and a document outside any wiki 131014, instead of 131005 for both."""
    scope_names_are_short: bool = False
    """Granted scopes are listed without their first part, as in the documentation's example."""
