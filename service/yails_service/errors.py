"""The one family of errors. Each knows its HTTP status."""

from yails_service.schemas.status import Problem


class ServiceError(Exception):
    """`field` names what was wrong, and `position` which item of a batch held it."""

    status = 500

    def __init__(self, detail: str, *, field: str | None = None, position: int | None = None):
        super().__init__(detail)
        self.field = field
        self.position = position

    def problem(self) -> Problem:
        problem: Problem = {"detail": str(self)}
        if self.field is not None:
            problem["field"] = self.field
        if self.position is not None:
            problem["detail"] = f"at position {self.position}: {self}"
            problem["position"] = self.position
        return problem


class FailedError(ServiceError):
    def __init__(self) -> None:
        super().__init__("the service failed; its log has the cause")


class UnauthorizedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404


class NoSuchModelError(NotFoundError):
    def __init__(self, name: str):
        super().__init__(f"no model is named {name!r}; create it with PUT /models/{name}")


class TooSlowError(ServiceError):
    status = 408


class ConflictError(ServiceError):
    status = 409


class StaleError(ConflictError):
    def __init__(self, name: str):
        super().__init__(f"model {name!r} has just been changed; try again")


class TooLargeError(ServiceError):
    status = 413


class WrongMediaTypeError(ServiceError):
    status = 415


class InvalidError(ServiceError):
    status = 422


class BusyError(ServiceError):
    status = 429


class UnavailableError(ServiceError):
    status = 503


class DamagedError(UnavailableError):
    def __init__(self, name: str, cause: str):
        super().__init__(
            f"model {name!r} cannot be loaded: {cause}; restore it with PUT /models/{name}/snapshot"
        )


class UnloadableError(ServiceError):
    def __init__(self, cause: Exception):
        super().__init__(
            f"a copy of the model would not load again ({cause}), so none was made "
            "and nothing was replaced; restore a checkpoint"
        )
