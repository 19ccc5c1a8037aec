from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from annotation.accounts import services
from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role, Token, User
from annotation.accounts.serializers import (
    InvitationSerializer,
    NewTokenSerializer,
    TokenSerializer,
    UserSerializer,
)


class CurrentUserView(generics.RetrieveAPIView[User]):
    """The authenticated user."""

    role = Role.CROWDWORKER
    serializer_class = UserSerializer

    def get_object(self) -> User:
        return get_authenticated_user(self.request)


class UserViewSet(mixins.CreateModelMixin, mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[User]):
    """All users. A user is deactivated, never deleted, so that their work keeps its author."""

    role = Role.ADMIN
    queryset = User.objects.order_by("id")

    def get_serializer_class(self) -> type[BaseSerializer[User]]:
        return InvitationSerializer if self.action in {"create", "create_password_link"} else UserSerializer

    def perform_create(self, serializer: BaseSerializer[User]) -> None:
        fields = serializer.validated_data
        serializer.instance = services.create_user(fields["username"], fields.get("role", Role.CROWDWORKER))

    def perform_update(self, serializer: BaseSerializer[User]) -> None:
        user = serializer.instance
        assert user is not None
        services.update_user(
            user, **{"role": user.role, "is_active": user.is_active, **serializer.validated_data}
        )

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="password-link")
    def create_password_link(self, request: Request, pk: str) -> Response:
        """Create a link at which this user chooses a new password. It revokes their earlier links."""
        services.revoke_password_links(user := self.get_object())
        return Response(self.get_serializer(user).data)


class TokenViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[Token]):
    """The API tokens of the authenticated user."""

    role = Role.CROWDWORKER
    queryset = Token.objects.none()
    serializer_class = TokenSerializer

    def get_queryset(self) -> QuerySet[Token]:
        return get_authenticated_user(self.request).tokens.all()

    @extend_schema(responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        serializer = TokenSerializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        token, secret = services.issue_token(
            get_authenticated_user(request), serializer.validated_data["name"]
        )
        return Response({**TokenSerializer(token).data, "secret": secret}, status=201)

    def perform_destroy(self, token: Token) -> None:
        services.revoke_token(token)
