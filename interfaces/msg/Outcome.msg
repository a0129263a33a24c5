# The simulator's verdict or the operator's. `irreversible` names what could not be undone.
string outcome  # solved, failed, unscored
bool success  # true only when solved; read `outcome` before you count a failure
string[] irreversible
string disturbance
string detail
string episode_id
