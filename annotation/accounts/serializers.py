from rest_framework import serializers

from annotation.accounts.models import Token, User
from annotation.accounts.password_links import build_password_link


class UserSerializer(serializers.ModelSerializer[User]):
    class Meta:
        model = User
        fields = ["id", "username", "role", "is_active", "created_at"]
        read_only_fields = ["username"]


class InvitationSerializer(serializers.ModelSerializer[User]):
    password_link = serializers.SerializerMethodField(help_text="Works once, for three days.")

    class Meta:
        model = User
        fields = ["id", "username", "role", "password_link"]

    def get_password_link(self, user: User) -> str:
        return build_password_link(user)


class TokenSerializer(serializers.ModelSerializer[Token]):
    class Meta:
        model = Token
        fields = ["id", "name", "created_at"]


class NewTokenSerializer(TokenSerializer):
    secret = serializers.CharField(read_only=True, help_text="Only this response contains it.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "secret"]
