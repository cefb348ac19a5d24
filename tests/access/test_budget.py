from core.budget import Budget
from core.services import Services


def test_the_reserves_fall_through_the_month_and_the_count_starts_again(services, later):
    budget = services.get(Budget)
    for _ in range(budget.remaining("sync")):
        budget.spend("sync")
    assert budget.remaining("sync") == 0 < budget.remaining("check") < budget.remaining("reply")
    assert not budget.has_spare()

    later(15 * 24 * 60)
    assert 2500 < budget.remaining("sync") < 2700
    assert budget.has_spare()

    budget.save()
    later(15 * 24 * 60)
    budget.save()
    assert budget.used() == {}


def test_processes_share_one_count(settings):
    server, command = Services(settings).get(Budget), Services(settings).get(Budget)
    server.spend("reply")
    for _ in range(250):
        command.spend("sync")
    command.close()
    server.save()

    assert server.used() == {"reply": 1, "sync": 250}


def test_a_paid_plan_has_no_limit(settings):
    settings.feishu.monthly_calls = 0
    budget = Services(settings).get(Budget)

    assert budget.remaining("sync") is None
    assert budget.has_spare()
